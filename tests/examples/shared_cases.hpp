#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <nlohmann/json.hpp>

/// The lines of a file of labelled cases. They are not distributed, so there may be none.
inline std::vector<std::string> shared_cases(const std::string& file) {
  std::vector<std::string> lines = lines_of(read_file(SHARED_CASES_DIR "/" + file));
  if (lines.empty()) WARN("skipped: no " << file << " beside the checkout");
  return lines;
}

struct Answered {
  nlohmann::json label;
  nlohmann::json answer;
};

/// Each of those cases, with what a program answers to it.
inline std::vector<Answered> answers_of(const std::string& program, const std::string& file) {
  const std::vector<std::string> cases = shared_cases(file);
  const std::vector<std::string> answers =
      lines_of(run({program, SHARED_CASES_DIR "/" + file}).out);
  REQUIRE(answers.size() == cases.size());
  std::vector<Answered> all;
  all.reserve(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    all.push_back({nlohmann::json::parse(cases[i]), nlohmann::json::parse(answers[i])});
  }
  return all;
}
