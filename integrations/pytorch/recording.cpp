#include "recording.h"

#include "faults.h"

namespace gradcl {
namespace {

thread_local Recorder *innermost;

} // namespace

Recorder::Recorder(const Call &call, c10::DeviceIndex device)
    : call_(call), outer_(std::exchange(innermost, this)), recipe_{device}, is_spoilt_(!call.is_repeatable) {
    for (const at::Tensor &tensor : call.tensors) {
        Address start = address_of(tensor.storage().data());
        size_t bytes = tensor.numel() ? tensor.storage().nbytes() : 0;
        slots_.push_back({start, start + bytes, address_of(tensor.const_data_ptr())});
    }
    for (auto [position, value] : call.reals)
        recipe_.reals.emplace_back(value);
}

Recorder::~Recorder() {
    innermost = outer_;
}

void Recorder::note_allocation(Address address, size_t bytes) {
    for (Recorder *recorder = innermost; recorder && bytes; recorder = recorder->outer_) {
        recorder->slots_.push_back({address, address + bytes, address});
        recorder->recipe_.allocations.push_back({bytes});
    }
}

void Recorder::note_launch(const Launch &launch) {
    for (Recorder *recorder = innermost; recorder; recorder = recorder->outer_)
        recorder->add_step(launch, recorder == innermost);
}

void Recorder::spoil() {
    for (Recorder *recorder = innermost; recorder; recorder = recorder->outer_)
        recorder->is_spoilt_ = true;
}

// From the last, since memory that was freed is handed out again.
int Recorder::slot_of(Address address) const {
    int slot = static_cast<int>(slots_.size()) - 1;
    while (slot >= 0 && !(address >= slots_[slot].start && address < slots_[slot].end))
        slot--;
    return slot;
}

void Recorder::add_step(const Launch &launch, bool is_own) {
    is_spoilt_ |= launch.device != recipe_.device;
    Recipe::Step step{launch};
    for (gradcl_binding &binding : step.launch.bindings) {
        bool is_fixed = is_fault_word(launch.device, binding.offset);
        int slot = step.slots.emplace_back(is_fixed ? Recipe::kNoSlot : slot_of(binding.offset));
        is_spoilt_ |= slot < 0 && !is_fixed;
        if (slot >= 0)
            binding.offset -= slots_[slot].origin;
        if (slot >= std::ssize(call_.tensors))
            recipe_.allocations[slot - call_.tensors.size()].last_step = static_cast<int>(recipe_.steps.size());
    }
    for (int64_t &source : step.launch.sources) {
        if (source < 0)
            continue;
        auto real = std::find_if(call_.reals.begin(), call_.reals.end(), [&](auto any) { return any.first == source; });
        source = is_own && real != call_.reals.end() ? real - call_.reals.begin() : kConstant;
        if (source >= 0)
            recipe_.reals[source].reset();
    }
    recipe_.steps.push_back(std::move(step));
}

c10::IValue Recorder::add_result(const c10::IValue &value) {
    if (value.isTensorList()) {
        for (const c10::IValue &item : value.toListRef())
            add_result(item);
        return std::vector<at::Tensor>(value.toListRef().size());
    }
    if (!value.isTensor()) {
        is_spoilt_ |= !(value.isNone() || value.isBool() || value.isInt());
        return value;
    }
    const at::Tensor &tensor = value.toTensor();
    auto &result = recipe_.results.emplace_back();
    if (!tensor.defined())
        return value;
    auto given =
        std::find_if(call_.tensors.begin(), call_.tensors.end(), [&](auto &any) { return any.is_same(tensor); });
    int slot = static_cast<int>(given - call_.tensors.begin());
    if (given == call_.tensors.end()) {
        is_spoilt_ |=
            tensor.device() != c10::Device(kDeviceType, recipe_.device) || tensor.is_neg() || tensor.is_conj();
        slot = !is_spoilt_ && tensor.numel() ? slot_of(address_of(tensor.storage().data())) : Recipe::kNoSlot;
        if (slot >= std::ssize(call_.tensors))
            recipe_.allocations[slot - call_.tensors.size()].last_step = INT_MAX;
        else
            is_spoilt_ |= tensor.numel() > 0;
    }
    result = {slot, c10::DimVector(tensor.sizes()), c10::DimVector(tensor.strides()),
              tensor.numel() ? tensor.storage_offset() : 0, tensor.dtype()};
    return at::Tensor();
}

std::optional<Recipe> Recorder::finish(c10::ArrayRef<c10::IValue> returned) {
    for (size_t i = 0; i < call_.tensors.size(); i++)
        is_spoilt_ |= address_of(call_.tensors[i].const_data_ptr()) != slots_[i].origin;
    for (const c10::IValue &value : returned)
        if (!is_spoilt_)
            recipe_.returned.push_back(add_result(value));
    return is_spoilt_ ? std::nullopt : std::optional(std::move(recipe_));
}

} // namespace gradcl
