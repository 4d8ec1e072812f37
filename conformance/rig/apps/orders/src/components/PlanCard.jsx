import styles from "./PlanCard.module.css";

export function PlanCard({ name, price }) {
  return (
    <article className={styles.card}>
      <h2 className={styles.title}>{name}</h2>
      <p>
        <div>${price} a month</div>
      </p>
    </article>
  );
}
