// Sets the tree that layout.py builds.
#let nodes = json(bytes(sys.inputs.nodes))
#let fonts = sys.inputs.fonts.split(",")
#let title = nodes.first().children.first().text
#let (ink, muted, rule, accent) = ("#1a202b", "#566072", "#dadee6", "#2456c0").map(rgb)

#set document(title: title)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.1cm), footer: context {
  set text(8pt, muted)
  grid(columns: (1fr, auto), column-gutter: 2em, title, counter(page).display("1 / 1", both: true))
})
#set text(font: fonts, size: 9.8pt, fill: ink, lang: "en")
#set par(leading: 0.7em, spacing: 1.1em)
#set list(indent: 0.3em, spacing: 0.9em)
#set enum(indent: 0.3em, spacing: 0.9em)
#show heading: set block(above: 1.7em, below: 0.9em)
#show heading.where(level: 1): set text(19pt)
#show heading.where(level: 2): set text(13pt)
#show heading.where(level: 3): set text(10.2pt)
#show raw: set text(font: ("DejaVu Sans Mono", ..fonts), size: 1.05em)
// A digest or an address has nowhere to break, and would run off the page.
#show regex("[A-Za-z0-9_.:=+@]{44,}"): it => it.text.clusters().map(box).join()

#let picture(node) = layout(page => {
  let svg = image.with(bytes(node.target), format: "svg", alt: node.text)
  let natural = measure(svg())
  let width = natural.width * calc.min(0.9, page.width / natural.width, 19cm / natural.height)
  block(breakable: false, above: 1.3em, below: 1.5em, {
    block(below: 0.7em, svg(width: width))
    text(8.5pt, muted, node.text)
  })
})

// The column with the most text takes the room that the others leave.
#let columns(rows) = {
  let length(node) = node.text.len() + node.children.map(length).sum(default: 0)
  let longest = array.zip(..rows.map(row => row.children.map(length))).map(column => calc.max(..column))
  longest.map(most => if most > 32 or most == calc.max(..longest) { calc.sqrt(most + 1) * 1fr } else { auto })
}

#let set-node(node) = {
  let inside(node) = node.children.map(set-node).join()
  let kind = node.kind
  if kind == "text" { node.text }
  else if kind == "paragraph" { inside(node) + parbreak() }
  else if kind == "heading" { heading(level: node.number, inside(node)) }
  else if kind == "strong" { strong([#inside(node)]) }
  else if kind == "em" { emph([#inside(node)]) }
  else if kind == "s" { strike([#inside(node)]) }
  else if kind == "code_inline" { raw(node.text) }
  else if kind == "hardbreak" { linebreak() }
  else if kind == "hr" { line(length: 100%, stroke: rule) }
  else if kind == "link" { link(node.target, text(accent, [#inside(node)])) }
  else if kind == "cite" { sym.wj + link(label(node.target), text(accent, super(typographic: false, size: 0.7em, node.text))) }
  else if kind == "figure" { picture(node) }
  else if kind == "bullet_list" { list(..node.children.map(item => [#inside(item)])) }
  else if kind == "ordered_list" { enum(start: node.number, ..node.children.map(item => [#inside(item)])) }
  else if kind == "code_block" {
    let listing = raw(node.text.trim("\n", at: end), block: true)
    block(width: 100%, fill: rgb("#eff1f5"), inset: 8pt, radius: 3pt, text(0.88em, listing))
  } else if kind == "blockquote" {
    block(stroke: (left: 2pt + rule), inset: (left: 9pt, y: 3pt), inside(node))
  } else if kind == "prompt" {
    block(width: 100%, fill: rgb("#fdf2d9"), stroke: (left: 2pt + rgb("#845000")), inset: 7pt, inside(node))
  } else if kind == "facts" {
    let cells = node.children.map(fact => (text(muted, fact.children.first().text), fact.children.last().text))
    grid(columns: (auto, 1fr), column-gutter: 1.6em, row-gutter: 0.7em, ..cells.flatten())
  } else if kind == "exhibit" {
    set text(7.8pt)
    set par(leading: 0.55em, spacing: 0.65em)
    set list(spacing: 0.6em)
    [#block(above: 1.2em, breakable: false, inside(node))#label(node.target)]
  } else if kind == "table" {
    let (head, ..rows) = node.children.map(row => row.children.map(cell => [#inside(cell)]))
    set text(8.8pt)
    table(
      columns: columns(node.children), inset: (left: 0pt, right: 9pt, y: 5pt),
      stroke: (bottom: 0.5pt + rule, rest: none), table.header(..head.map(strong)), ..rows.flatten(),
    )
  }
}

#nodes.map(set-node).join()
