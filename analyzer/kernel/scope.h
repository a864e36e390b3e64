#pragma once

#include "analyzer/kernel/emitter.h"

namespace warplint::kernel {

/// The scope among the qualifiers of the instruction that is being decoded, or `otherwise`.
inline Scope scope_of(const Emitter& e, Scope otherwise) {
  if (e.has("sys") || e.has("volatile")) return Scope::kSystem;
  if (e.has("gpu") || e.has("gl")) return Scope::kDevice;
  return e.has("cluster") ? Scope::kCluster : e.has("cta") ? Scope::kCta : otherwise;
}

}  // namespace warplint::kernel
