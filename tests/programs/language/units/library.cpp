#include "shared.hpp"

Storage::~Storage() = default;

struct Detail { int secret; };
Detail* make_detail(int secret) { return new Detail{secret}; }
