// Autocast, with the lists of operators that PyTorch keeps for CUDA.
#include "devices.h"

#include <ATen/autocast_mode.h>

namespace gradcl {
namespace {

enum class Precision { Lower, Float, Widest };

template <typename Visit> void for_tensors(c10::IValue &value, const Visit &visit) {
    if (value.isTensor()) {
        value = visit(value.toTensor());
    } else if (value.isTensorList()) {
        std::vector<at::Tensor> tensors = value.toTensorVector();
        std::transform(tensors.begin(), tensors.end(), tensors.begin(), visit);
        value = tensors;
    }
}

template <Precision precision> void cast_and_call(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
    c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
    auto first = stack->end() - std::ssize(op.schema().arguments());
    at::ScalarType type = precision == Precision::Float ? at::kFloat : at::autocast::get_autocast_dtype(kDeviceType);
    for (auto value = first; precision == Precision::Widest && value != stack->end(); ++value)
        for_tensors(*value, [&](const at::Tensor &tensor) {
            if (at::autocast::is_eligible(tensor, kDeviceType) && tensor.scalar_type() != type)
                type = at::kFloat;
            return tensor;
        });
    for (auto value = first; value != stack->end(); ++value)
        for_tensors(*value,
                    [&](const at::Tensor &tensor) { return at::autocast::cached_cast(type, tensor, kDeviceType); });
    op.callBoxed(stack);
}

template <Precision precision> void add_casts(torch::Library &library, std::initializer_list<std::string> names) {
    for (std::string name : names) {
        if (size_t comma = name.find(", "); comma != std::string::npos)
            name.replace(comma, 2, ".");
        library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<cast_and_call<precision>>());
    }
}

} // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
    library.fallback(torch::CppFunction::makeFallthrough());
}

#define NAME_AND_OVERLOAD(...) #__VA_ARGS__,

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
    add_casts<Precision::Lower>(library, {AT_FORALL_LOWER_PRECISION_FP(NAME_AND_OVERLOAD)});
    add_casts<Precision::Float>(library, {AT_FORALL_FP32(NAME_AND_OVERLOAD)});
    add_casts<Precision::Float>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(NAME_AND_OVERLOAD)});
    add_casts<Precision::Float>(library, {"norm.Scalar", "norm.ScalarOpt_dim", "binary_cross_entropy"});
    add_casts<Precision::Widest>(library, {AT_FORALL_PROMOTE(NAME_AND_OVERLOAD)});
}

} // namespace gradcl
