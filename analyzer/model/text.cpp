#include "analyzer/model/text.h"

#include <iomanip>

#include "analyzer/model/lanes.h"

namespace warplint {

std::string hex(uint64_t value, int digits) {
  std::ostringstream out;
  out << "0x" << std::hex << std::setfill('0') << std::setw(digits) << value;
  return out.str();
}

std::string counted(uint64_t count, std::string_view noun) { return cat(count, ' ', noun, count == 1 ? "" : "s"); }

std::string numbered(std::string_view noun, const std::set<unsigned>& numbers) {
  std::vector<std::string> runs;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const unsigned first = *next;
    unsigned last = first;
    for (++next; next != numbers.end() && *next == last + 1; ++next) ++last;
    runs.push_back(first == last ? cat(first) : cat(first, '-', last));
  }
  return cat(noun, numbers.size() == 1 ? " " : "s ", join(runs, ", "));
}

std::string lanes_text(uint32_t mask) {
  std::set<unsigned> lanes;
  for (const unsigned lane : Lanes(mask)) lanes.insert(lane);
  return numbered("lane", lanes);
}

std::string short_text(const SourcePlace& place) {
  return cat(place.file.substr(place.file.rfind('/') + 1), ':', place.line);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string listed(std::vector<std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.back();
  parts.pop_back();
  return cat(join(parts, ", "), " and ", last);
}

}  // namespace warplint
