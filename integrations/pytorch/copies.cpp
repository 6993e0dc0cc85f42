// Copies between the host and a device. Those within a device are lowered like any other operator.
#include "dispatch.h"
#include "faults.h"
#include "recording.h"

#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include <deque>

namespace gradcl {
namespace {

// An upload up to this size waits for nothing: it goes from a copy, which is kept until the device has read it.
constexpr size_t kMostStagedBytes = 32 << 20;

struct Staging {
    std::mutex lock;
    std::deque<std::pair<Event, at::Tensor>> uploads;
    size_t bytes = 0;
};

void keep_until_done(Event done, const at::Tensor &data) {
    static auto &staging = *new Staging;
    std::lock_guard guard(staging.lock);
    staging.uploads.emplace_back(std::move(done), data);
    staging.bytes += data.nbytes();
    while (!staging.uploads.empty() && (staging.bytes > kMostStagedBytes || is_done(staging.uploads.front().first))) {
        check(gradcl_event_wait(staging.uploads.front().first.get()));
        staging.bytes -= staging.uploads.front().second.nbytes();
        staging.uploads.pop_front();
    }
}

bool lie_alike(const at::Tensor &a, const at::Tensor &b) {
    return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.is_neg() == b.is_neg() && a.is_conj() == b.is_conj() &&
           (a.strides() == b.strides() || (a.is_contiguous() && b.is_contiguous()));
}

bool is_plain(const at::Tensor &tensor) {
    return tensor.is_non_overlapping_and_dense() && !tensor.is_neg() && !tensor.is_conj();
}

// With the same type, and as nearly the same strides as a tensor with no gaps can have.
at::Tensor plain_twin(const at::Tensor &tensor, c10::Device device) {
    at::Tensor twin = at::empty_like(tensor, tensor.options().device(device));
    twin._set_neg(false);
    twin._set_conj(false);
    return twin;
}

void upload(const at::Tensor &host, const at::Tensor &target) {
    if (!is_plain(target)) {
        target.copy_(plain_twin(target, target.device()).copy_(host));
        return;
    }
    Location to = locate(address_of(target.const_data_ptr()));
    gradcl_stream *stream = stream_of(target.device().index());
    bool is_staged = target.nbytes() <= kMostStagedBytes;
    at::Tensor data = is_staged || !lie_alike(host, target) ? plain_twin(target, at::kCPU).copy_(host) : host;
    if (!is_staged)
        return check(gradcl_buffer_upload(to.buffer, stream, to.offset, data.const_data_ptr(), data.nbytes()));
    gradcl_event *done = nullptr;
    check(gradcl_buffer_upload_async(to.buffer, stream, to.offset, data.const_data_ptr(), data.nbytes(), &done));
    keep_until_done(own(done), data);
}

void read_bytes(const at::Tensor &source, void *data, size_t bytes) {
    Recorder::spoil();
    Location from = locate(address_of(source.const_data_ptr()));
    check(gradcl_buffer_download(from.buffer, stream_of(source.device().index()), from.offset, data, bytes));
    raise_faults(source.device().index());
}

void download(const at::Tensor &source, const at::Tensor &host) {
    at::Tensor plain = is_plain(source) ? source : plain_twin(source, source.device()).copy_(source);
    at::Tensor data = lie_alike(plain, host) ? host : plain_twin(plain, at::kCPU);
    read_bytes(plain, data.mutable_data_ptr(), data.nbytes());
    if (!data.is_same(host))
        host.copy_(data);
}

void copy_from(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
    at::Tensor source = torch::jit::peek(*stack, 0, 3).toTensor(), target = torch::jit::peek(*stack, 1, 3).toTensor();
    bool is_number = source.is_cpu() && !source.dim() && target.numel() > 1;
    if (source.device() == target.device() || is_number)
        return replay_or_lower(op, stack);
    at::AutoDispatchBelowADInplaceOrView below_autograd;
    Recorder::spoil();
    if (source.expand(target.sizes()).numel()) {
        if (target.is_cpu())
            download(source, target);
        else if (source.is_cpu())
            upload(source, target);
        else
            target.copy_(source.cpu());
    }
    torch::jit::drop(*stack, 3);
    stack->emplace_back(std::move(target));
}

c10::Scalar read_number(const at::Tensor &self) {
    TORCH_CHECK(self.numel(), "an empty tensor has no value");
    at::Tensor host = at::empty({}, self.options().device(at::kCPU));
    read_bytes(self, host.mutable_data_ptr(), host.nbytes());
    return host.item();
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    library.impl("_copy_from", torch::CppFunction::makeFromBoxedFunction<copy_from>());
    library.impl("_local_scalar_dense", TORCH_FN(read_number));
}

// PyTorch would resolve these flags with a copy, and so come back here.
TORCH_LIBRARY_IMPL(aten, Negative, library) {
    library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
    library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

} // namespace gradcl
