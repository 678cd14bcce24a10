// The screened Coulomb potential at each atom, in double precision.
struct YukawaAtom {
  double x, y, z, charge;
};

extern "C" __global__ void yukawa(double* potentials, const YukawaAtom* atoms, int n, double screening) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  YukawaAtom self = atoms[i];
  double sum = 0.0;
  for (int j = 0; j < n; j++) {
    if (j == i) continue;
    double dx = atoms[j].x - self.x, dy = atoms[j].y - self.y, dz = atoms[j].z - self.z;
    double r = sqrt(dx * dx + dy * dy + dz * dz);
    sum += atoms[j].charge * exp(-screening * r) / r;
  }
  potentials[i] = sum;
}
