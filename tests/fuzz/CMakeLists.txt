# One program holds every target, and FUZZ_TARGET chooses among them, so the headers compile once.
deadletter_program(fuzz SOURCES targets.cpp LINKS deadletter::queue deadletter::sqs deadletter::redis)
target_compile_options(fuzz PRIVATE -O1 -fsanitize=fuzzer)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
