#include <eigen3/Eigen/Core>

#include "expect.hpp"
using namespace truth;

Eigen::Matrix2i g_square;
Eigen::Matrix<int, 2, 3, Eigen::RowMajor> g_by_rows;
Eigen::MatrixXi g_dynamic(2, 2);
Eigen::VectorXd g_column(3);
Eigen::Vector3i g_vector{7, 8, 9};

int main() {
  g_square << 1, 2, 3, 4;
  g_by_rows << 1, 2, 3, 4, 5, 6;
  g_dynamic << 1, 2, 3, 4;
  g_column << 0.5, 1.5, 2.5;
  shows("g_square", "[2, 2] (fixed matrix)", {{"[row 0]", "(1, 2)"}, {"[row 1]", "(3, 4)"}});
  shows("g_by_rows", "[2, 3] (fixed matrix)",
        {{"[0,0]", "1"}, {"[0,1]", "2"}, {"[0,2]", "3"}, {"[1,0]", "4"}, {"[1,1]", "5"}, {"[1,2]", "6"}});
  shows("g_dynamic", "[2, 2] (dynamic matrix)", {{"[0,0]", "1"}, {"[1,0]", "3"}, {"[0,1]", "2"}, {"[1,1]", "4"}});
  holds("g_column", each(g_column));
  holds("g_vector", object({{"[x]", g_vector.x()}, {"[y]", g_vector.y()}, {"[z]", g_vector.z()}}));
  crash();
}
