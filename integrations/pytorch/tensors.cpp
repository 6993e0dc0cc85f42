// Making, viewing and resizing tensors: whatever touches no element.
#include "allocator.h"

#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/strides.h>
#include <torch/library.h>

namespace gradcl {
namespace {

constexpr c10::DispatchKeySet kTensorKeys(c10::DispatchKey::PrivateUse1);

c10::Device checked_device(std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                           std::optional<bool> is_pinned) {
    TORCH_CHECK_NOT_IMPLEMENTED(c10::layout_or_default(layout) == c10::kStrided, "gradcl has only strided tensors");
    TORCH_CHECK(!is_pinned.value_or(false), "only CPU tensors can be pinned");
    return {kDeviceType, index_of(device.value_or(kDeviceType))};
}

at::Tensor make_empty(c10::IntArrayRef sizes, std::optional<c10::ScalarType> type, std::optional<c10::Layout> layout,
                      std::optional<c10::Device> device, std::optional<bool> is_pinned,
                      std::optional<c10::MemoryFormat> format) {
    c10::DeviceGuard guard(checked_device(layout, device, is_pinned));
    return at::detail::empty_generic(sizes, allocator(), kTensorKeys, c10::dtype_or_default(type), format);
}

at::Tensor make_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<c10::ScalarType> type,
                        std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                        std::optional<bool> is_pinned) {
    c10::DeviceGuard guard(checked_device(layout, device, is_pinned));
    return at::detail::empty_strided_generic(sizes, strides, allocator(), kTensorKeys, c10::dtype_or_default(type));
}

// The storage grows first, so that a failure leaves the tensor as it was.
void make_room(const c10::Storage &storage, c10::IntArrayRef sizes, size_t bytes) {
    if (c10::multiply_integers(sizes) && bytes > storage.nbytes())
        resize_storage(storage, bytes);
}

const at::Tensor &resize(const at::Tensor &self, c10::IntArrayRef sizes, std::optional<c10::MemoryFormat> format) {
    at::detail::check_size_nonnegative(sizes);
    if (self.sizes() != sizes || format) {
        make_room(self.storage(), sizes,
                  at::detail::computeStorageNbytesContiguous(sizes, self.itemsize(), self.storage_offset()));
        self.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
    }
    if (format)
        self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    return self;
}

at::Tensor &set_storage(at::Tensor &self, c10::Storage storage, int64_t offset, c10::IntArrayRef sizes,
                        c10::IntArrayRef strides) {
    TORCH_CHECK(storage.device() == self.device(), "a tensor on ", self.device(), " cannot take a storage on ",
                storage.device());
    TORCH_CHECK(offset >= 0, "storage_offset is ", offset, "; it must not be negative");
    at::detail::check_size_nonnegative(sizes);
    c10::DimVector steps = strides.empty() ? c10::contiguous_strides(sizes) : c10::DimVector(strides);
    make_room(storage, sizes, at::detail::computeStorageNbytes(sizes, steps, self.itemsize(), offset));
    self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
    self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, steps, offset);
    return self;
}

at::Tensor &set_nothing(at::Tensor &self) {
    return set_storage(self, self.new_empty({0}).storage(), 0, {0}, {});
}

// Without this, Module.to makes new parameters, which unties shared weights and leaves an optimiser with the old ones.
bool may_take_data(const at::Tensor &self, const at::Tensor &other) {
    auto is_dense = [](const at::Tensor &tensor) {
        return (tensor.is_cpu() || tensor.is_privateuseone()) && tensor.key_set().has(c10::DispatchKey::Dense) &&
               tensor.layout() == c10::kStrided;
    };
    return (is_dense(self) && is_dense(other)) || at::native::_has_compatible_shallow_copy_type(self, other);
}

void record_stream(at::Tensor &, c10::Stream) {}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    library.impl("empty.memory_format", TORCH_FN(make_empty));
    library.impl("empty_strided", TORCH_FN(make_strided));
    library.impl("resize_", TORCH_FN(resize));
    library.impl("set_", TORCH_FN(set_nothing));
    library.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
    library.impl("set_.source_Storage", TORCH_FN(at::native::set_));
    library.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
    library.impl("_has_compatible_shallow_copy_type", TORCH_FN(may_take_data));
    library.impl("is_set_to", TORCH_FN(at::native::is_set_to));
    library.impl("record_stream", TORCH_FN(record_stream));
    library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
    library.impl("view", TORCH_FN(at::native::view));
    library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
    library.impl("unfold", TORCH_FN(at::native::unfold));
    library.impl("view_as_real", TORCH_FN(at::native::view_as_real));
    library.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
}

} // namespace gradcl
