#include "faults.h"

#include <ATen/ops/empty.h>

namespace gradcl {
namespace {

struct Word {
    at::Tensor tensor;
    std::atomic<Address> address;
    std::atomic<bool> is_written;
};

std::mutex faults_lock;
auto &words = *new std::array<Word, kMaxDevices>();
std::vector<std::pair<std::string, bool>> faults; // by their codes, from 1

void clear_word(c10::DeviceIndex device, Address address) {
    const int32_t none = 0;
    Location location = locate(address);
    check(gradcl_buffer_fill(location.buffer, stream_of(device), location.offset, &none, sizeof none, sizeof none));
}

} // namespace

at::Tensor fault_word(c10::DeviceIndex device) {
    std::lock_guard guard(faults_lock);
    Word &word = words[device];
    if (!word.address) {
        word.tensor = at::empty({}, at::TensorOptions(at::kInt).device(kDeviceType, device));
        clear_word(device, address_of(word.tensor.const_data_ptr()));
        word.address = address_of(word.tensor.const_data_ptr());
    }
    return word.tensor;
}

int64_t fault_code(const std::string &message, bool is_about_index) {
    std::lock_guard guard(faults_lock);
    std::pair fault(message, is_about_index);
    auto position = std::find(faults.begin(), faults.end(), fault) - faults.begin();
    if (position == std::ssize(faults))
        faults.push_back(fault);
    return position + 1;
}

bool is_fault_word(c10::DeviceIndex device, Address address) {
    return address == words[device].address;
}

void note_use(c10::DeviceIndex device, Address address) {
    if (is_fault_word(device, address))
        words[device].is_written = true;
}

void raise_faults(c10::DeviceIndex device) {
    Word &word = words[device];
    if (!word.is_written.exchange(false))
        return;
    int32_t code = 0;
    Location location = locate(word.address);
    check(gradcl_buffer_download(location.buffer, stream_of(device), location.offset, &code, sizeof code));
    if (!code)
        return;
    clear_word(device, word.address);
    std::lock_guard guard(faults_lock);
    const auto &[message, is_about_index] = faults.at(code - 1);
    const char *note = " (found on the device, in a call since the last one that waited)";
    TORCH_CHECK_INDEX(!is_about_index, message, note);
    TORCH_CHECK(false, message, note);
}

} // namespace gradcl
