// Small helpers for wording messages.
#pragma once

#include <cstdint>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/source.h"

namespace warplint {

template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// "0x1f", padded with zeros to `digits`.
std::string hex(uint64_t value, int digits = 0);

/// "1 arrival", "2 arrivals".
std::string counted(uint64_t count, std::string_view noun);

/// "warp 3", "warps 0, 4-11".
std::string numbered(std::string_view noun, const std::set<unsigned>& numbers);

/// "lane 0", "lanes 16-31".
std::string lanes_text(uint32_t mask);

/// "gemm.cu:12".
std::string short_text(const SourcePlace& place);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a, b and c".
std::string listed(std::vector<std::string> parts);

}  // namespace warplint
