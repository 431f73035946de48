// Places nodes so that linked ones are close and none overlap. The same graph always gives the same picture.
const STEPS = 300;
const LINK_LENGTH = 90;
const REPULSION = 1500;
const GRAVITY = 0.03;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export function layOut(nodes, links, aspect) {
  nodes.forEach((node, index) => {
    const distance = 40 * Math.sqrt(index + 0.5);
    node.x = distance * Math.cos(index * GOLDEN_ANGLE);
    node.y = distance * Math.sin(index * GOLDEN_ANGLE);
  });
  for (let step = 0; step < STEPS; step++) {
    for (const node of nodes) {
      node.dx = (-node.x * GRAVITY * 2) / aspect;
      node.dy = -node.y * GRAVITY * 2 * Math.sqrt(aspect);
    }
    nodes.forEach((a, index) => {
      for (const b of nodes.slice(index + 1)) push(a, b, (distance) => REPULSION / distance ** 1.3);
    });
    for (const { from, to } of links) {
      const stiffness = 0.3 / Math.min(from.links.length, to.links.length);
      push(from, to, (distance) => (LINK_LENGTH - distance) * stiffness);
    }
    const furthest = 30 * (1 - step / STEPS);
    for (const node of nodes) {
      const share = Math.min(0.5, furthest / (Math.hypot(node.dx, node.dy) || 1));
      node.x += node.dx * share;
      node.y += node.dy * share;
    }
  }
}

function push(a, b, forceAt) {
  const distance = Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1);
  const force = forceAt(distance) / distance;
  const [dx, dy] = [(a.x - b.x) * force, (a.y - b.y) * force];
  a.dx += dx;
  a.dy += dy;
  b.dx -= dx;
  b.dy -= dy;
}
