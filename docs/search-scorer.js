// Rank guides above API entries, unless the query is an entry's name. Every entry's full name starts
// with "priorfree", so by default a query such as "prior" matches all of them.
var Scorer = {
  score: ([page, title, , , score, , kind]) => {
    if (kind === "object" || page === "api") return score - 8;
    // Sphinx scores a word in a section's heading as it does one in the page's title.
    const query = new URLSearchParams(location.search).get("q").toLowerCase();
    return title.toLowerCase().includes(query) ? score + 3 : score;
  },
  objNameMatch: 30,
  objPartialMatch: 6,
  objPrio: {},
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
