// Prints the floating-point operations a second that all processors reach on fused multiply-adds.
#include <omp.h>

#include <cstdio>

#ifdef __AVX512F__
typedef double Lanes __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef double Lanes __attribute__((vector_size(32)));
#else
typedef double Lanes __attribute__((vector_size(16)));
#endif

int main() {
  const long rounds = 100000000, chains = 12;
  double kept = 0, began = omp_get_wtime();
#pragma omp parallel reduction(+ : kept)
  {
    Lanes sums[chains];
    for (int i = 0; i < chains; i++) sums[i] = Lanes{} + began * i;
    for (long round = 0; round < rounds; round++)
#pragma GCC unroll 12
      for (int i = 0; i < chains; i++) sums[i] = sums[i] * 0.5 + 1.0;
    for (int i = 0; i < chains; i++)
      for (unsigned lane = 0; lane < sizeof(Lanes) / 8; lane++) kept += sums[i][lane];
  }
  const double operations = 2.0 * rounds * chains * sizeof(Lanes) / 8 * omp_get_max_threads();
  printf("%.6g %g\n", operations / (omp_get_wtime() - began), kept);
}
