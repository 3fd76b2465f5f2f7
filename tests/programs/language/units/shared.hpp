// Classes with a key function: compilers describe them only in the unit that defines it.
#pragma once

struct Storage {
  virtual ~Storage();
  int* data = nullptr;
  int count = 0;
};

struct Numbers : Storage {};

struct Detail;
struct Handle { Detail* detail; };
struct Erased { void* detail; };
Detail* make_detail(int secret);
