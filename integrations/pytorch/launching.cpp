#include "launching.h"

#include "faults.h"
#include "generator.h"
#include "recent.h"
#include "recording.h"

namespace gradcl {
namespace {

constexpr int kStretch = 512; // launches

struct Pace {
    std::mutex lock;
    int64_t launches;
    Event last_stretch;
};

} // namespace

void keep_pace(c10::DeviceIndex device, int64_t launches) {
    static auto &paces = *new std::array<Pace, kMaxDevices>();
    Pace &pace = paces[device];
    std::lock_guard guard(pace.lock);
    pace.launches += launches;
    if (pace.launches < kStretch)
        return;
    pace.launches = 0;
    if (Event earlier = std::exchange(pace.last_stretch, record_event(device)))
        check(gradcl_event_wait(earlier.get()));
}

decltype(Launch::op) operator_for(c10::DeviceIndex device, const std::string &line) {
    static auto &operators = *new Recent<std::shared_ptr<gradcl_op>>;
    std::string key = std::to_string(device) + line;
    if (auto known = operators.find(key))
        return known;
    gradcl_op *op = nullptr;
    check(gradcl_op_create(context_of(device), line.c_str(), &op));
    return operators.put(key, std::make_shared<std::shared_ptr<gradcl_op>>(op, gradcl_op_release));
}

void enqueue(Launch launch) {
    Recorder::note_launch(launch);
    for (gradcl_binding &binding : launch.bindings) {
        note_use(launch.device, binding.offset);
        Location location = locate(binding.offset);
        binding.buffer = location.buffer;
        binding.offset = location.offset;
    }
    for (size_t i = 0; i < launch.scalars.size(); i++)
        if (launch.sources[i] == kNextSeed)
            launch.scalars[i].value = static_cast<double>(next_seed(default_generator(launch.device)));
    gradcl_op *op = launch.op->get();
    c10::DataPtr workspace = allocate(launch.device, gradcl_op_workspace_bytes(op));
    Location scratch = workspace ? locate(address_of(workspace.get())) : Location{};
    gradcl_run_args args{.struct_size = sizeof args,
                         .binding_count = static_cast<uint32_t>(launch.bindings.size()),
                         .bindings = launch.bindings.data(),
                         .workspace = scratch.buffer,
                         .workspace_offset = scratch.offset,
                         .scalars = launch.scalars.data(),
                         .scalar_count = launch.scalars.size()};
    check(gradcl_op_run(op, stream_of(launch.device), &args));
    keep_pace(launch.device, 1);
}

} // namespace gradcl
