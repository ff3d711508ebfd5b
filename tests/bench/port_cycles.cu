// Measures the cycles of the shared-memory port that a warp's cp.async takes, from how much it
// slows a block whose ldmatrix keeps the port busy: nvcc -arch=sm_90 port_cycles.cu && ./a.out

#include <cstdio>

constexpr int warps = 16;
constexpr int turns = 256;
constexpr int loads = 16;

template <int copies>
__global__ void busy(const uint4* from, long long* cycles) {
  __shared__ uint4 memory[3][32 * warps];
  const auto address = [&](int half) {
    return static_cast<unsigned>(__cvta_generic_to_shared(&memory[half][threadIdx.x]));
  };
  unsigned sum = 0;
  __syncthreads();
  const long long begin = clock64();
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      unsigned x[4];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(address(0) + (turn + i) % loads * 512));
      sum ^= x[0];
      if (i >= copies) continue;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(address(2)),
                     "l"(from + (turn % 16 * loads + i) * 32 * warps + threadIdx.x));
    }
    asm volatile("cp.async.commit_group; cp.async.wait_group 3;");
  }
  __syncthreads();
  if (threadIdx.x == 0 || sum == 0x12345) *cycles = clock64() - begin;
}

template <int copies>
double cycles_of_a_turn(const uint4* from, long long* cycles) {
  long long host = 0;
  for (int i = 0; i < 2; ++i) busy<copies><<<1, 32 * warps>>>(from, cycles);
  cudaMemcpy(&host, cycles, sizeof host, cudaMemcpyDeviceToHost);
  return 1.0 * host / turns / warps;
}

int main() {
  uint4* from = nullptr;
  long long* cycles = nullptr;
  cudaMalloc(&from, 16 * loads * 32 * warps * sizeof(uint4));
  cudaMalloc(&cycles, sizeof *cycles);
  const double alone = cycles_of_a_turn<0>(from, cycles);
  std::printf("ldmatrix of 512 bytes: %.2f cycles\n", alone / loads);
  std::printf("cp.async of 512 bytes, one to 8, 4 and 2 of those: %.2f, %.2f and %.2f cycles\n",
              (cycles_of_a_turn<2>(from, cycles) - alone) / 2,
              (cycles_of_a_turn<4>(from, cycles) - alone) / 4,
              (cycles_of_a_turn<8>(from, cycles) - alone) / 8);
}
