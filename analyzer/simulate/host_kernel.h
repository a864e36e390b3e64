#pragma once

#include <cstdint>

namespace warplint::launch {
struct Survey;
}

namespace warplint::simulate {

/// One of the kernels of a survey.
struct HostKernel {
  const launch::Survey* survey = nullptr;
  uint32_t index = 0;
};

}  // namespace warplint::simulate
