#include <rapidjson/document.h>

#include "expect.hpp"
using namespace truth;

rapidjson::Document g_documents[2];
rapidjson::Value *g_array = g_documents, *g_object = g_documents + 1;
rapidjson::Value g_number{-7}, g_text{"a string that is not kept inline"};

int main() {
  g_documents[0].Parse(R"([1, true, null, "rook", 2.5])");
  g_documents[1].Parse(R"({"a": 1, "b": [2]})");
  shows("g_number", "-7");
  shows("g_text", Json(g_text.GetString()).text);
  shows("*g_object", "Object members=2");
  shows("*g_array", "Array members=5",
        {{"[size]", "5"}, {"[capacity]", "5"}, {"[0]", "1"}, {"[1]", "true"}, {"[2]", "null"}, {"[3]", "\"rook\""}, {"[4]", "2.5"}});
  crash();
}
