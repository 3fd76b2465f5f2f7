add_library(stack-library STATIC empty.cpp)
rookscope_add_visualizers(stack-library LAYOUTS ../stack.layout EMBED)
