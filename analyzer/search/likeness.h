// Tells which kernels an analysis cannot tell apart.
#pragma once

#include <array>
#include <string>

#include "analyzer/search/analyze.h"

namespace warplint::search {

/// A text for each Likeness but the last.
using LikenessKeys = std::array<std::string, static_cast<size_t>(Likeness::kNone)>;

/// Two kernels of which the user has said the same have a likeness if their bytes are equal up to that one.
LikenessKeys likeness_bytes(const Subject& subject, const Options& options);

}  // namespace warplint::search
