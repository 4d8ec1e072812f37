import { useState } from "react";
import { NewOrder } from "../components/NewOrder.jsx";
import { PlanCard } from "../components/PlanCard.jsx";
import styles from "./Home.module.css";

const PLANS = [
  ["Starter", 9],
  ["Team", 29],
  ["Enterprise", 99],
];

export function Home() {
  const [open, setOpen] = useState(false);
  return (
    <main>
      <h1>Plans</h1>
      <section className={styles.row}>
        {PLANS.map(([name, price]) => (
          <PlanCard name={name} price={price} />
        ))}
      </section>
      <button onClick={() => setOpen(true)}>New order</button>
      {open && <NewOrder onClose={() => setOpen(false)} />}
    </main>
  );
}
