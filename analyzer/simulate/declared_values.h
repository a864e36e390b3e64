// The values that users give for parameters.
#pragma once

#include "analyzer/model/scenario.h"

namespace warplint::simulate {

uint64_t float_bits(double value, uint32_t size);

/// Fixes an input, bounds it by "LOW..HIGH" or keeps it to the multiples "16n". Throws InputError for a value that does
/// not fit.
void declare_value(const DeclaredParameter& parameter, Input& input);

uint64_t nearest_allowed(const Input& input, uint64_t value);

}  // namespace warplint::simulate
