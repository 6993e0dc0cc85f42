// Generators. Each random operator takes a seed of its own, made from its generator's seed and a count.
#pragma once

#include "devices.h"

#include <ATen/core/Generator.h>

namespace gradcl {

at::Generator new_generator(c10::DeviceIndex device);
const at::Generator &default_generator(c10::DeviceIndex device);

// Below 2^53, as gradcl's seeds are.
int64_t next_seed(const at::Generator &generator);

} // namespace gradcl
