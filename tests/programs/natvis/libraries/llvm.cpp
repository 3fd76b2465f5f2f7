#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include "expect.hpp"
using namespace truth;

llvm::SmallVector<int, 2> g_inline{1, 2}, g_spilled{1, 2, 3, 4, 5};
llvm::SmallVectorImpl<int>* g_vectors[] = {&g_inline, &g_spilled};
llvm::StringRef g_text{"rookery", 4};
llvm::DenseMap<int, int> g_map{{1, 10}, {2, 20}};
llvm::StringMap<int> g_names{{"one", 1}};

int main() {
  holds("*g_vectors[0]", each(g_inline));
  holds("*g_vectors[1]", each(g_spilled));
  shows("g_inline", "{1, 2}");
  shows("g_spilled", "5 elements");
  holds("g_text", g_text.str());
  shows("g_map", "{ size=2, buckets=*}");
  shows("g_names", "{ size=1, buckets=*}");
  crash();
}
