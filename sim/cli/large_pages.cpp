// Matrices take tens of megabytes each, and faulting those in 4 KB at a time is a fifth of a
// product's time. So the program asks for large pages, which Linux gives only on request.
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

constexpr std::size_t large_page = std::size_t{2} << 20;

/// Each tile of a product, and each design of a sweep, needs the memory that the last one freed.
/// By default glibc hands it back, and Linux must clear it again.
[[gnu::constructor]] void keep_freed_memory() {
#ifdef __GLIBC__
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

void* allocate(std::size_t bytes, std::size_t alignment) {
  // A last page that is half used is worth having too. SystemC starts by clearing 3 MB.
  const std::size_t pages = bytes < large_page ? 0 : (bytes / (large_page / 2) + 1) / 2;
  const std::size_t size = std::max(bytes, pages * large_page);
  void* memory = nullptr;
  if (::posix_memalign(&memory, pages != 0 ? large_page : alignment, size) != 0)
    throw std::bad_alloc();
  if (pages != 0) ::madvise(memory, pages * large_page, MADV_HUGEPAGE);
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, std::max(static_cast<std::size_t>(alignment), sizeof(void*)));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
