#pragma once

#include <filesystem>
#include <string>

namespace warplint {

/// The bytes of a file or a pipe. Throws InputError, also for one that is larger than any real input.
std::string read_file(const std::filesystem::path& file);

}  // namespace warplint
