#pragma once

#include <cstddef>
#include <cstdint>

namespace warplint::isa {

/// The threads for which an access is strong, or a fence orders memory. Each holds the ones before it.
enum class Scope : uint8_t { kCta, kCluster, kDevice, kSystem };
constexpr size_t kScopeCount = static_cast<size_t>(Scope::kSystem) + 1;

}  // namespace warplint::isa
