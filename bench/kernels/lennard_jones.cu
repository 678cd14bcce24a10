// Forces from a neighbour list, in a periodic box.
extern "C" __global__ void lennard_jones(float* forces, const float* positions, const int* neighbours,
                                         int atoms, int neighbour_count, float box, float cutoff_squared) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= atoms) return;
  float x = positions[3 * i], y = positions[3 * i + 1], z = positions[3 * i + 2];
  float fx = 0.0f, fy = 0.0f, fz = 0.0f;
  float inverse_box = 1.0f / box;
  for (int k = 0; k < neighbour_count; k++) {
    int j = neighbours[k * atoms + i];
    float dx = x - positions[3 * j], dy = y - positions[3 * j + 1], dz = z - positions[3 * j + 2];
    dx -= box * rintf(dx * inverse_box);
    dy -= box * rintf(dy * inverse_box);
    dz -= box * rintf(dz * inverse_box);
    float r2 = dx * dx + dy * dy + dz * dz;
    if (r2 < cutoff_squared) {
      float inverse2 = 1.0f / r2;
      float inverse6 = inverse2 * inverse2 * inverse2;
      float force = 24.0f * inverse2 * inverse6 * (2.0f * inverse6 - 1.0f);
      fx += force * dx;
      fy += force * dy;
      fz += force * dz;
    }
  }
  forces[3 * i] = fx;
  forces[3 * i + 1] = fy;
  forces[3 * i + 2] = fz;
}
