export function Badge({ id }) {
  return (
    <div>
      <p id={id}>New</p>
    </div>
  );
}
