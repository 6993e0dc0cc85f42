// The one kernel behind every operator that Python lowers.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace gradcl {

// The key that Python's lowerings are registered under. No tensor has it.
constexpr auto kLoweringKey = c10::DispatchKey::PrivateUse3;

void replay_or_lower(const c10::OperatorHandle &op, torch::jit::Stack *stack);

} // namespace gradcl
