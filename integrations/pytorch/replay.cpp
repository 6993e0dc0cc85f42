// Running a recipe.
#include "recording.h"

#include <bit>

namespace gradcl {
namespace {

// The slots of one replay. An allocation is made when it is first needed.
class Slots {
  public:
    Slots(const Recipe &recipe, const Call &call)
        : recipe_(recipe), call_(call), given_(static_cast<int>(call.tensors.size())),
          storages_(recipe.allocations.size()) {}

    Address origin(int slot) {
        if (slot == Recipe::kNoSlot)
            return 0;
        return address_of(slot < given_ ? call_.tensors[slot].const_data_ptr() : storage(slot).data());
    }

    void end_step(int slot, int step) {
        if (slot >= given_ && recipe_.allocations[slot - given_].last_step == step)
            storages_[slot - given_] = {};
    }

    at::Tensor tensor(const std::optional<Recipe::Result> &result) {
        if (!result)
            return {};
        if (result->slot >= 0 && result->slot < given_)
            return call_.tensors[result->slot];
        at::Tensor made = at::detail::make_tensor<c10::TensorImpl>(
            result->slot == Recipe::kNoSlot ? new_storage(0) : c10::Storage(storage(result->slot)),
            c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), result->type);
        made.unsafeGetTensorImpl()->set_sizes_and_strides(result->sizes, result->strides, result->offset);
        return made;
    }

  private:
    c10::Storage new_storage(size_t bytes) const {
        return {c10::Storage::use_byte_size_t(), bytes, allocate(recipe_.device, bytes), allocator(), true};
    }

    const c10::Storage &storage(int slot) {
        c10::Storage &own = storages_[slot - given_];
        if (!own)
            own = new_storage(recipe_.allocations[slot - given_].bytes);
        return own;
    }

    const Recipe &recipe_;
    const Call &call_;
    int given_;
    c10::SmallVector<c10::Storage, 6> storages_;
};

} // namespace

bool Recipe::fits(const Call &call) const {
    for (size_t i = 0; i < reals.size(); i++) // by their bits, for the sake of NaN and -0
        if (reals[i] && std::bit_cast<uint64_t>(*reals[i]) != std::bit_cast<uint64_t>(call.reals[i].second))
            return false;
    return true;
}

void Recipe::replay(const Call &call, torch::jit::Stack &stack) const {
    Slots slots(*this, call);
    for (int position = 0; position < std::ssize(steps); position++) {
        const Step &step = steps[position];
        Launch launch = step.launch;
        for (size_t i = 0; i < step.slots.size(); i++)
            launch.bindings[i].offset += slots.origin(step.slots[i]);
        for (size_t i = 0; i < launch.sources.size(); i++)
            if (launch.sources[i] >= 0)
                launch.scalars[i].value = call.reals[std::exchange(launch.sources[i], kConstant)].second;
        enqueue(std::move(launch));
        for (int slot : step.slots)
            slots.end_step(slot, position);
    }
    auto result = results.begin();
    for (const c10::IValue &value : returned) {
        if (value.isTensorList()) {
            c10::List<at::Tensor> list;
            while (list.size() < value.toListRef().size())
                list.push_back(slots.tensor(*result++));
            stack.emplace_back(std::move(list));
        } else {
            stack.push_back(value.isTensor() ? slots.tensor(*result++) : value);
        }
    }
}

} // namespace gradcl
