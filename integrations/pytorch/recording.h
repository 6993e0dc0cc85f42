// Python lowers an ATen call to allocations and launches. They are recorded as a recipe, which later calls with the
// same shapes and options replay with no Python.
#pragma once

#include "launching.h"

#include <ATen/core/stack.h>

namespace gradcl {

// What a call's lowering can depend on.
struct Call {
    Call(const void *op, c10::ArrayRef<c10::IValue> arguments);

    std::string key;                                       // all but the addresses and the real numbers
    c10::SmallVector<at::Tensor, 6> tensors;               // those on the device
    c10::SmallVector<std::pair<int64_t, double>, 4> reals; // each with its argument's position
    bool is_repeatable = true;

  private:
    void add(const c10::IValue &value, int64_t position);
    void add_tensor(const at::Tensor &tensor, int64_t position);
};

// Slots are the call's tensors, and then its allocations.
struct Recipe {
    static constexpr int kNoSlot = -1;

    struct Step {
        Launch launch;                  // whose offsets count from their slots, and whose sources index the reals
        c10::SmallVector<int, 6> slots; // of the bindings
    };
    struct Allocation {
        size_t bytes;
        int last_step = -1;
    };
    struct Result {
        int slot;
        c10::DimVector sizes, strides;
        int64_t offset;
        caffe2::TypeMeta type;
    };

    c10::DeviceIndex device;
    std::vector<std::optional<double>> reals; // the values that it holds for; none where it only passes one on
    std::vector<Step> steps;
    std::vector<Allocation> allocations;
    std::vector<c10::IValue> returned; // with no tensors but undefined ones, which stand for the results in order
    std::vector<std::optional<Result>> results;

    bool fits(const Call &call) const;
    void replay(const Call &call, torch::jit::Stack &stack) const;
};

// Records what this thread does while it lives. A lowering may call other operators, so recorders nest.
class Recorder {
  public:
    Recorder(const Call &call, c10::DeviceIndex device);
    ~Recorder();
    Recorder(const Recorder &) = delete;
    Recorder &operator=(const Recorder &) = delete;

    static void note_allocation(Address address, size_t bytes);
    static void note_launch(const Launch &launch);
    // For whatever a recipe cannot repeat, such as reading the device.
    static void spoil();

    std::optional<Recipe> finish(c10::ArrayRef<c10::IValue> returned);

  private:
    struct Slot {
        Address start, end, origin;
    };

    int slot_of(Address address) const;
    void add_step(const Launch &launch, bool is_own);
    c10::IValue add_result(const c10::IValue &value);

    const Call &call_;
    Recorder *outer_;
    std::vector<Slot> slots_;
    Recipe recipe_;
    bool is_spoilt_;
};

} // namespace gradcl
