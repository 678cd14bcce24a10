// Kernels and variables for the runtime's tests, by the addresses that the API takes.
#pragma once

namespace kernels {

extern const void* const add;      // (int* values, int amount): one value for each thread.
extern const void* const append;   // (unsigned* cell, unsigned digit): appends a hex digit.
extern const void* const grid_id;  // (unsigned* ids): stores %gridid at ids[++ids[0]].
extern const void* const spin;     // (int* flag): ends when the flag is set.
extern const void* const reverse;  // (int* values, int count): through dynamic shared memory, in each block.
extern const void* const rotate_grid;  // (int* values): cooperative; each block takes the next one's value.
extern const void* const narrow;       // (): allows 64 threads, and has 256 bytes of shared memory.
extern const void* const trap;         // ()
extern const void* const sum_table;    // (int* sum): of `table`.
extern const void* const table;        // int[4], initially 1, 2, 3, 4.

int& managed_counter();
void increment_managed_counter();

}  // namespace kernels
