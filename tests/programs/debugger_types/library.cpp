#include "shared.hpp"

template <class T> Store<T>::Store() : value(14) {}
template <class T> Store<T>::~Store() {}
template struct Store<short>;
Store<short>* make_store() { return new Store<short>; }

struct Config { float scale; };
Chain<Config> g_config_library{{0.25}};
