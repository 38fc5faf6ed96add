deadletter_program(agent_loop SOURCES agent_loop.cpp LINKS deadletter::deadletter)
deadletter_program(custom_classifier SOURCES custom_classifier.cpp LINKS deadletter::deadletter)
deadletter_program(http_retry SOURCES http_retry.cpp
  LINKS deadletter::response CURL::libcurl CLI11::CLI11)
deadletter_program(decide SOURCES decide.cpp LINKS deadletter::response CLI11::CLI11)
