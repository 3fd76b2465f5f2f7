#include <QByteArray>
#include <QContiguousCache>
#include <QHash>
#include <QList>
#include <QMap>
#include <QQueue>
#include <QSet>
#include <QStack>
#include <QString>
#include <QStringList>
#include <QVarLengthArray>

#include "cases.hpp"

template <>
struct Make<QString> {
  static QString from(int n) { return QString::fromStdString(text(n) + "é"); }
};
template <>
struct Describe<QString> {
  static Json of(QString const& string) { return string.toStdString(); }
};

struct Cases {
  QString string, null_string, literal;
  QByteArray bytes;
  QStringView view;
  QList<Wide> list, unused_list;
  QList<Lost*> popped;
  QStringList strings;
  QQueue<int> queue;
  QStack<int> stack;
  QVarLengthArray<int, 4> small, spilled;
  QContiguousCache<int> cache;
  QHash<int, QString> hash, unused_hash, drained;
  QMultiHash<QString, short> multi_hash;
  QSet<int> set;
  QMap<QString, int> map, unused_map;
  QMultiMap<int, Wide> multi_map;
} g;

// These share their storage.
QList<int> g_original, g_copy;

template <class Map>
void insert_and_remove(Map& map, int count) {
  using Key = Make<typename Map::key_type>;
  for (int n = 0; n < count; ++n) map.insert(Key::from(n), Make<typename Map::mapped_type>::from(n + 1));
  for (int n = 1; n < count; n += 3) map.remove(Key::from(n));
}

template <class Map>
Json pairs(Map const& map) {
  Json array = list({});
  for (auto at = map.begin(); at != map.end(); ++at) array.add(list({json(at.key()), json(at.value())}));
  return array;
}

Json cached(QContiguousCache<int> const& cache) {
  Json array = list({});
  for (auto at = cache.firstIndex(); at <= cache.lastIndex(); ++at) array.add(cache.at(at));
  return array;
}

int main(int argc, char**) {
  if (argc > 1) OVERWRITE(string), OVERWRITE(list), OVERWRITE(spilled), OVERWRITE(hash), OVERWRITE(set), crash();
  QHashSeed::setDeterministicGlobalSeed();
  CASE(string, (it = Make<QString>::from(1), it.reserve(100)), json(it), spare(it, 2));
  CASE(null_string, , "", 0);
  CASE(literal, it = QStringLiteral("literal"), json(it), 0);
  CASE(bytes, (it = "some bytes", it.reserve(50)), it.constData(), spare(it, 1));
  CASE(view, it = QStringView(u"a view").mid(2), "view", 0);
  CASE(list, (fill_back(it, 20), fill_front(it, 9)), items(it), spare(it, 16));
  CASE(unused_list, , items(it), 0);
  CASE(popped, (it << lose() << nullptr << lose(), it.pop_front(), it.pop_back()), items(it), spare(it, 8));
  CASE(strings, fill_back(it, 9), items(it), spare(it, sizeof(QString)));
  CASE(queue, (fill_back(it, 9), it.dequeue()), items(it), spare(it, 4));
  CASE(stack, fill_back(it, 9), items(it), spare(it, 4));
  CASE(small, fill_back(it, 4), items(it), 0);
  CASE(spilled, fill_back(it, 20), items(it), spare(it, 4));
  CASE(cache, renew(it, 5); for (int n = 0; n < 8; ++n) it.append(n); it.removeLast(), cached(it), nullptr);
  CASE(hash, insert_and_remove(it, 150), pairs(it), spare(it, 2));
  CASE(unused_hash, , pairs(it), 0);
  // Its spans keep their storage.
  CASE(drained, insert_and_remove(it, 150); for (int n = 1; n < 150; ++n) it.remove(n), pairs(it), spare(it, 2));
  CASE(multi_hash, (insert_and_remove(it, 20), insert_and_remove(it, 10)), pairs(it), 0);
  CASE(set, for (int n = 0; n < 90; ++n) it << n; it.remove(7), items(it), spare(it, 2));
  CASE(map, insert_and_remove(it, 20), pairs(it), 0);
  CASE(unused_map, , pairs(it), 0);
  CASE(multi_map, (insert_and_remove(it, 9), insert_and_remove(it, 5)), pairs(it), 0);
  g_original = {1, 2, 3}, g_copy = g_original;
  holds("g_copy", items(g_copy));
  finish();
}
