/* Preloaded, this makes MKL pick its kernels for AMD processors (docs/records.md#verifying). */

int mkl_serv_intel_cpu(void) { return 0; }
int mkl_serv_intel_cpu_true(void) { return 0; }
int mkl_serv_cpuiszen(void) { return 1; }
