#include "dispatch.h"

#include "recent.h"
#include "recording.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/DeviceGuard.h>

namespace gradcl {
namespace {

// Recipes that differ only in their real numbers, the newest first.
using Variants = std::vector<std::shared_ptr<const Recipe>>;
constexpr size_t kMaxVariants = 8;

auto &recipes = *new Recent<Variants>;

c10::DeviceIndex device_of(const Call &call, c10::ArrayRef<c10::IValue> arguments) {
    for (const c10::IValue &value : arguments) {
        if (value.isDevice() && value.toDevice().is_privateuseone())
            return index_of(value.toDevice());
        if (value.isTensor() && value.toTensor().is_privateuseone())
            return value.toTensor().device().index();
    }
    return call.tensors.empty() ? current_index() : call.tensors[0].device().index();
}

void lower(const c10::OperatorHandle &op, const Call &call, const Variants *known, torch::jit::Stack &stack) {
    const c10::FunctionSchema &schema = op.schema();
    std::vector<c10::IValue> arguments = torch::jit::last(stack, schema.arguments().size()).vec();
    c10::DeviceIndex device = device_of(call, arguments);
    std::optional<Recipe> recipe;
    {
        c10::DeviceGuard on_device({kDeviceType, device});
        at::AutoDispatchBelowADInplaceOrView below_autograd;
        c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        Recorder recorder(call, device);
        op.callBoxedForDispatchKey(kLoweringKey, stack);
        recipe = recorder.finish(torch::jit::last(stack, schema.returns().size()));
    }
    Call after(&schema, arguments);
    if (!recipe || after.key != call.key) // an argument was resized
        return;
    auto variants = std::make_shared<Variants>(1, std::make_shared<Recipe>(std::move(*recipe)));
    if (known)
        std::copy_n(known->begin(), std::min(known->size(), kMaxVariants - 1), std::back_inserter(*variants));
    recipes.put(call.key, variants);
}

} // namespace

void replay_or_lower(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
    size_t count = op.schema().arguments().size();
    Call call(&op.schema(), torch::jit::last(*stack, count));
    auto known = call.is_repeatable ? recipes.find(call.key) : nullptr;
    for (size_t i = 0; known && i < known->size(); i++) {
        if ((*known)[i]->fits(call)) {
            torch::jit::drop(*stack, count);
            return (*known)[i]->replay(call, *stack);
        }
    }
    lower(op, call, known.get(), *stack);
}

} // namespace gradcl
