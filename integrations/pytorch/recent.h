// A map that forgets what has not been used lately. It holds at most twice `kGeneration` entries.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace gradcl {

template <typename Value> class Recent {
  public:
    using Entry = std::shared_ptr<const Value>;

    Entry find(const std::string &key) {
        std::unique_lock guard(lock_);
        if (auto found = fresh_.find(key); found != fresh_.end())
            return found->second;
        auto stale = stale_.extract(key);
        guard.unlock();
        return stale ? put(key, std::move(stale.mapped())) : nullptr;
    }

    Entry put(const std::string &key, Entry entry) {
        std::lock_guard guard(lock_);
        if (fresh_.size() >= kGeneration)
            stale_ = std::exchange(fresh_, {});
        return fresh_[key] = std::move(entry);
    }

  private:
    static constexpr size_t kGeneration = 2048;
    std::mutex lock_;
    std::unordered_map<std::string, Entry> fresh_, stale_;
};

} // namespace gradcl
