<script>
  export let name;
</script>

<p class="fruit">{name}</p>

<style>
  .fruit {
    color: green;
  }
</style>
