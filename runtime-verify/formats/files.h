#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "analyzer/model/error.h"
#include "analyzer/model/read_file.h"
#include "analyzer/model/text.h"

namespace warplint::formats {

using warplint::read_file;

inline void write_file(const std::filesystem::path& file, std::string_view text) {
  std::ofstream out(file, std::ios::binary);
  if (!(out << text << std::flush)) throw InputError(cat("cannot write ", file.string(), ": ", std::strerror(errno)));
}

}  // namespace warplint::formats
