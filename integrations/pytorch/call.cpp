// Reading a call's arguments into its key.
#include "recording.h"

#include <c10/core/DefaultDtype.h>

namespace gradcl {
namespace {

template <typename Value> void append(std::string &key, Value value) {
    key.append(reinterpret_cast<const char *>(&value), sizeof value);
}

void append(std::string &key, c10::IntArrayRef numbers) {
    append(key, numbers.size());
    key.append(reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(int64_t));
}

} // namespace

Call::Call(const void *op, c10::ArrayRef<c10::IValue> arguments) {
    key.reserve(512);
    append(key, op);
    append(key, c10::get_default_dtype_as_scalartype());
    append(key, current_index());
    for (size_t i = 0; i < arguments.size(); i++)
        add(arguments[i], static_cast<int64_t>(i));
}

void Call::add_tensor(const at::Tensor &tensor, int64_t position) {
    key += tensor.defined() ? 'T' : 'N';
    if (!tensor.defined())
        return;
    append(key, tensor.scalar_type());
    append(key, tensor.device());
    append(key, tensor.is_neg() + 2 * tensor.is_conj());
    if (tensor.is_cpu() && !tensor.dim()) {
        append(key, tensor.unsafeGetTensorImpl()->is_wrapped_number());
        return add(tensor.item(), position);
    }
    is_repeatable &= tensor.is_privateuseone() && tensor.has_storage() && (tensor.storage().data() || !tensor.numel());
    if (!is_repeatable)
        return;
    append(key, tensor.sizes());
    append(key, tensor.strides());
    auto sharer = std::find_if(tensors.begin(), tensors.end(), [&](const at::Tensor &other) {
        return other.storage().data() == tensor.storage().data();
    });
    append(key, sharer - tensors.begin());
    if (sharer != tensors.end()) {
        append(key, address_of(tensor.const_data_ptr()) - address_of(sharer->const_data_ptr()));
        append(key, sharer->is_same(tensor));
    }
    tensors.push_back(tensor);
}

void Call::add(const c10::IValue &value, int64_t position) {
    if (value.isTensor()) {
        add_tensor(value.toTensor(), position);
    } else if (value.isDouble()) {
        key += 'R';
        reals.emplace_back(position, value.toDouble());
    } else if (value.isInt()) {
        key += 'I';
        append(key, value.toInt());
    } else if (value.isNone()) {
        key += 'N';
    } else if (value.isBool()) {
        key += value.toBool() ? '1' : '0';
    } else if (value.isList()) {
        key += '[';
        for (const c10::IValue &item : value.toListRef())
            add(item, position);
        key += ']';
    } else if (value.isString()) {
        key += 'S';
        append(key, value.toStringRef().size());
        key += value.toStringRef();
    } else if (value.isDevice()) {
        key += 'D';
        append(key, value.toDevice());
    } else {
        is_repeatable = false;
    }
}

} // namespace gradcl
