#pragma once

// RFC 7396, on the text itself. A parsed tree would round long numbers, and reorder members.

#include <deadletter/detail/canonical_json.hpp>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail {

inline bool is_json_object(std::string_view text) {
  return trim(text).starts_with('{') && canonical_json(text);  // which also bounds the depth
}

/// Removes a name or a value, and the punctuation after it, from the inside of a valid object.
constexpr std::string_view take_json_part(std::string_view& text) noexcept {
  std::size_t end = 0;
  bool in_string = false;
  for (int depth = 0; in_string || depth > 0 || !is_one_of(text.substr(end, 1), {":", ",", "}"});
       ++end) {
    const char c = text[end];
    if (c == '\\') ++end;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
  }
  const std::string_view part = trim(text.substr(0, end));
  text.remove_prefix(end + 1);
  return part;
}

struct JsonMember {
  std::string name;
  std::string_view quoted_name;
  std::string_view value;
};

/// None, if the JSON is not an object.
inline std::vector<JsonMember> members_of(std::string_view json) {
  std::vector<JsonMember> members;
  if (!skip(json, "{")) return members;
  while (trim(json).starts_with('"')) {
    const std::string_view name = take_json_part(json);
    members.push_back({nlohmann::json::parse(name).get<std::string>(), name, take_json_part(json)});
  }
  return members;
}

/// Both are valid JSON, with no space around them.
inline std::string merge_patch(std::string_view target, std::string_view patch) {
  if (!patch.starts_with('{')) return std::string{patch};
  std::vector<JsonMember> members = members_of(target);
  std::set<std::string> names;
  for (const JsonMember& member : members) names.insert(member.name);
  std::map<std::string, std::string_view> changes;
  for (const auto& [name, quoted_name, value] : members_of(patch)) {
    changes[name] = value;
    if (names.insert(name).second) members.push_back({name, quoted_name, "null"});
  }
  std::string merged = "{";
  for (const auto& [name, quoted_name, value] : members) {
    const auto change = changes.find(name);
    if (change != changes.end() && change->second == "null") continue;
    merged.append(merged.size() > 1 ? "," : "").append(quoted_name).append(":");
    merged += change == changes.end() ? std::string{value} : merge_patch(value, change->second);
  }
  return merged + '}';
}

}  // namespace deadletter::detail
