# Prints a long page of nested lists, links and small tables.
BEGIN {
    print "<html><body>"
    for (section = 1; section <= 9000; section++) {
        print "<h2>Section " section "</h2><ul>"
        for (item = 1; item <= 4; item++) print "<li><a href=\"#" section "." item "\">item " item "</a> of <b>" section "</b><ol><li>first<li>second</ol>"
        print "</ul><table border=1>"
        for (row = 1; row <= 4; row++) print "<tr><td>" row * section "<td>a few words that wrap in a narrow cell<td><i>" row "</i>"
        print "</table>"
    }
    print "</body></html>"
}
