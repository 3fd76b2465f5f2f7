#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

#include "expect.hpp"
using namespace truth;

glm::ivec2 g_cell{3, -4};
glm::vec3 g_position{1.5f, 2.5f, -0.25f};
glm::dvec4 g_plane{0.5, 1.5, 2.5, 3.5};
glm::quat g_turn{0.5f, 0.25f, 0.125f, 0.75f};

int main() {
  shows("g_cell", "3, -4", {{"x", "3"}, {"y", "-4"}});
  holds("g_position", object({{"x", g_position.x}, {"y", g_position.y}, {"z", g_position.z}}));
  shows("g_plane", "0.5, 1.5, 2.5, 3.5");
  holds("g_turn", object({{"x", g_turn.x}, {"y", g_turn.y}, {"z", g_turn.z}, {"w", g_turn.w}}));
  crash();
}
