#include <crt.h>
