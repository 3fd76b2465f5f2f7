struct Stack {
  int items[8];
  int top;
};

Stack g_stack{{11, 22, 33}, 2};

int main() { return g_stack.items[g_stack.top] - 33; }
