#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace warplint {

/// How the launches of one kernel fit together, where each process makes its own on its own device.
struct Peers {
  static constexpr uint32_t kMostRanks = 8;

  std::string origin;  ///< The line of configuration, for errors.
  std::string rank;    ///< The parameter that tells the launches apart.
  uint32_t count = 2;
  /// The pointers, arrays of pointers, and pointers to tables of pointers, that are the same in all ranks.
  std::vector<std::string> buffers;
  /// Each of these pointers is the rank's own element of an array among the buffers.
  std::map<std::string, std::string> own;
};

}  // namespace warplint
