// What the Python package calls, as torch.ops.gradcl. So nothing here depends on Python's version.
#include "dispatch.h"
#include "faults.h"
#include "generator.h"
#include "recording.h"

#include <torch/library.h>

namespace gradcl {
namespace {

void start(int64_t log, int64_t count, int64_t preferred) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an operator's arguments cannot be pointers
    set_up_devices(reinterpret_cast<gradcl_log_fn>(log), static_cast<int>(count), static_cast<int>(preferred));
}

void serve(const std::vector<std::string> &names) {
    static auto &library =
        *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, 0);
    for (const std::string &name : names)
        library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<replay_or_lower>());
}

// `ports` has each tensor's role and index, and `scalars` each value's role and source.
void launch_line(const std::string &line, c10::Device device, at::TensorList tensors, c10::IntArrayRef ports,
                 c10::ArrayRef<double> values, c10::IntArrayRef scalars) {
    Launch launch{index_of(device), operator_for(index_of(device), line)};
    for (size_t i = 0; i < tensors.size(); i++) {
        TORCH_CHECK(tensors[i].device() == device, "Expected all tensors to be on the same device, but found ", device,
                    " and ", tensors[i].device());
        if (tensors[i].numel())
            launch.bindings.push_back({.role = static_cast<uint32_t>(ports.at(2 * i)),
                                       .index = static_cast<uint32_t>(ports.at(2 * i + 1)),
                                       .offset = address_of(tensors[i].const_data_ptr())});
    }
    for (size_t i = 0; i < values.size(); i++) {
        launch.scalars.push_back({.role = static_cast<uint32_t>(scalars.at(2 * i)), .value = values[i]});
        launch.sources.push_back(scalars.at(2 * i + 1));
    }
    enqueue(std::move(launch));
}

int64_t draw_seed(c10::Device device, const std::optional<at::Generator> &generator) {
    Recorder::spoil();
    return next_seed(generator && generator->defined() ? *generator : default_generator(index_of(device)));
}

// For gradcl's graph, which Python drives itself.
int64_t context_address(c10::Device device) {
    return static_cast<int64_t>(address_of(context_of(index_of(device))));
}

std::vector<int64_t> buffers_and_offsets(at::TensorList tensors) {
    std::vector<int64_t> found;
    for (const at::Tensor &tensor : tensors) {
        Location location = tensor.numel() ? locate(address_of(tensor.const_data_ptr())) : Location{};
        found.push_back(static_cast<int64_t>(address_of(location.buffer)));
        found.push_back(static_cast<int64_t>(location.offset));
    }
    return found;
}

} // namespace

TORCH_LIBRARY(gradcl, library) {
    library.def("start", start);
    library.def("serve", serve);
    library.def("launch", launch_line);
    library.def("spoil", [] { Recorder::spoil(); });
    library.def("draw_seed", draw_seed);
    library.def("default_generator",
                [](int64_t index) { return default_generator(static_cast<c10::DeviceIndex>(index)); });
    library.def("fault_word", [](c10::Device device) { return fault_word(index_of(device)); });
    library.def("fault_code", fault_code);
    library.def("limit_memory", [](c10::Device device, double fraction) { limit_memory(index_of(device), fraction); });
    library.def("context", context_address);
    library.def("keep_pace", [](c10::Device device, int64_t launches) { keep_pace(index_of(device), launches); });
    library.def("locate", buffers_and_offsets);
}

} // namespace gradcl
