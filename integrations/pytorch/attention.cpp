// Telling scaled_dot_product_attention when the fused kernel serves. PyTorch takes this answer only from C++.
#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

namespace gradcl {
namespace {

int64_t choose_attention(const at::Tensor &query, const at::Tensor &key, const at::Tensor &value,
                         const std::optional<at::Tensor> &mask, double dropout, bool, std::optional<double> scale,
                         bool shares_heads) {
    const at::Context &settings = at::globalContext();
    auto is_fit = [&](const at::Tensor &tensor) {
        return tensor.dim() == 4 && tensor.sym_numel() != 0 && tensor.sym_size(0) == query.sym_size(0);
    };
    bool is_fused = (settings.userEnabledFlashSDP() || settings.userEnabledMemEfficientSDP() ||
                     settings.userEnabledOverrideableSDP()) &&
                    is_fit(query) && is_fit(key) && is_fit(value) && key.sym_size(1) == value.sym_size(1) &&
                    (shares_heads || key.sym_size(1) == query.sym_size(1)) && query.scalar_type() != at::kDouble &&
                    !(mask && mask->requires_grad()) && dropout < 1 && scale.value_or(1) > 0;
    return static_cast<int64_t>(is_fused ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention);
    library.impl("_fused_sdp_choice", TORCH_FN(choose_attention));
}

} // namespace gradcl
